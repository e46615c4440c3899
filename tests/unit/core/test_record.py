from omc.core.record import Record


def test_the_first_use_of_a_model_does_not_read_its_callers_variables():
    """That crashes Python 3.13.0 inside a comprehension whose variable a closure shares."""

    class Late(Record):
        name: str

    read = []

    class Variables(dict):
        def __iter__(self):
            return iter(self.keys())

        def keys(self):
            read.append(True)
            return super().keys()

    assert eval("Late(name='a')", {"Late": Late}, Variables(unrelated=1)).name == "a"
    assert not read
