"""The child process that reschedules one kernel, with JSON in and out.

It keeps the solver's libraries, threads and crashes out of the program that uses Triton.
"""

import json
import sys

from wavesched.errors import WaveschedError
from wavesched.jobs.optimize.triton import reschedule

if __name__ == "__main__":
    try:
        print(reschedule(**json.load(sys.stdin)).model_dump_json(ensure_ascii=True))
    except WaveschedError as error:
        print(json.dumps({"reason": str(error)}))
