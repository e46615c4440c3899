"""Text that looks like secrets, built at run time so that none is committed."""

import random
import string


def noise(length, alphabet=string.ascii_letters + string.digits, seed=1):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def private_key(seed=1):
    label = "RSA PRIVATE" + " KEY"
    return [f"-----BEGIN {label}-----", *(noise(64, seed=seed + row) for row in range(5)), f"-----END {label}-----"]
