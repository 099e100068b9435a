"""OpenSLU fixtures: one flat folder, save-by-step, and accelerate."""

from accelerate import Accelerator
from openslu_support import Run
from run_support import fixture

if __name__ == "__main__":
    with fixture("openslu-flat") as truth:
        Run(truth, width=4, epochs=8, lr=0.1, save_dir="save/joint-lstm").train()
    with fixture("openslu-by-step") as truth:
        Run(truth, width=2, epochs=1, lr=0.1, max_save_num=2, save_step=5).train()
    with fixture("openslu-accelerate") as truth:
        Run(truth, width=4, epochs=8, lr=0.1, max_save_num=2, accelerator=Accelerator(cpu=True)).train()
