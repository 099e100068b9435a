"""Writes `python-formats.json`: what Python's `format` gives, for the savers' name templates."""

import json
from pathlib import Path

INTEGER_SPECS = ["", "d", "03d", "+d", " d", "<5", "*^6d", "=+6", "09,d", "_", "x", "#06X", "#_b", "o", "n", ".1f"]
FLOAT_SPECS = ["", ".2f", ".0f", "#.0f", "07.3f", "+.3e", "E", "g", ".3g", ".3G", ".3", ".1", ".1%", "012,.1f", "z.1f"]
INTEGERS = [0, 7, -12, 123456, 2**62]
FLOATS = [0.0, -0.0, 1.0, 0.125, 0.25, -0.04, 123.0, 100.0, 1234567.891, 1e-5, 1e16, 2.5e-300, "inf", "-inf", "nan"]


def main() -> None:
    cases = [(number, spec) for number in INTEGERS for spec in INTEGER_SPECS]
    cases += [(float(number), spec) for number in FLOATS for spec in FLOAT_SPECS]
    lines = ",\n".join(json.dumps([repr(number), spec, format(number, spec)]) for number, spec in cases)
    (Path(__file__).parents[1] / "fixtures/python-formats.json").write_text('{"cases": [\n' + lines + "\n]}\n")


if __name__ == "__main__":
    main()
