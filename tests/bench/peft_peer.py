"""Usage: peft_peer.py BASE ADAPTER OUTPUT. Merges as PEFT's manual does, and prints the seconds after the imports."""

import sys
import time

from peft import PeftModel
from transformers import LlamaForCausalLM
from transformers.utils import logging

if __name__ == "__main__":
    base, adapter, output = sys.argv[1:]
    logging.disable_progress_bar()
    began = time.perf_counter()
    PeftModel.from_pretrained(LlamaForCausalLM.from_pretrained(base), adapter).merge_and_unload().save_pretrained(
        output
    )
    print(time.perf_counter() - began)
