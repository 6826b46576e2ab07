"""Builds, serialises and indexes records. Its one argument is the scale."""
import json
import math
import sys


def run_round(number: int) -> int:
    records = [
        {"name": f"user{key * number}", "tags": [key % 7, str(key)], "note": "x" * (key % 90)}
        for key in range(40000)
    ]
    by_name = {record["name"]: record for record in json.loads(json.dumps(records))}
    return sum(len(by_name[name]["note"]) + len(name.upper()) for name in sorted(by_name))


print(sum(run_round(number) for number in range(1, 1 + math.ceil(3 * float(sys.argv[1])))))
