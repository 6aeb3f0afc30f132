import json


def objects(result):
    """Parse what a command printed with --json."""
    return list(map(json.loads, result.stdout.splitlines()))
