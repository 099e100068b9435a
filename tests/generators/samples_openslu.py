"""The `openslu` sample: step folders whose order as text is not their order as numbers."""

from openslu_support import Run
from run_support import sample

if __name__ == "__main__":
    with sample("openslu") as truth:
        run = Run(truth, width=16, epochs=10, lr=0.03, max_save_num=4)
        run.train()
        names = [folder.name for folder in run.pool]
        assert sorted(names) != names, names
