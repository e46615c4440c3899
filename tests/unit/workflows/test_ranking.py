from omc.workflows.attempts.ranking import Contender, contested_tests, ranked


def order(*contenders, wrong=frozenset()):
    return [each.number for each in ranked(contenders, wrong)]


def test_passing_the_others_tests_comes_before_size_and_leaves_nothing_to_ask():
    contenders = Contender(1, 2, {2: ["a"]}), Contender(2, 90), Contender(3, 40)
    assert order(*contenders) == [3, 2, 1] and contested_tests(contenders) == {}


def test_in_a_contradiction_the_majority_leads_unless_the_reviewer_finds_its_tests_wrong():
    contenders = Contender(1, 9, {3: ["c"]}), Contender(2, 8, {3: ["c"]}), Contender(3, 1, {1: ["a"], 2: ["b"]})
    assert contested_tests(contenders) == {(1, "a"): [3], (2, "b"): [3], (3, "c"): [1, 2]}
    assert order(*contenders) == [2, 1, 3]
    assert order(*contenders, wrong={(1, "a"), (2, "b")})[0] == 3
