"""What the tests of `pvjit run` share."""

# Enough iterations of a small loop for it to be compiled.
N = 6_000_000
SPIN = f"""
def spin(n={N}):
    total = 0
    for i in range(n):
        total += i * i % 7
    return total
"""


class Report(dict):
    def of(self, name):
        (record,) = [each for each in self["functions"] if each["name"] == name]
        return record

    def ran_natively(self, name):
        record = self.of(name)
        return record["status"].startswith("COMPILED") and (
            record["native_calls"] + record["loop_entries"] > 0
        )

    def compiled(self):
        return {each["name"] for each in self["functions"] if each["status"].startswith("COMPILED")}

    def optimised(self):
        return {each["name"] for each in self["functions"] if each["tier"] == "optimised"}
