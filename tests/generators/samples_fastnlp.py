"""The `fastnlp` sample: a run that overfits, and whose training loss rises near the end."""

from fastnlp_support import train
from run_support import sample

if __name__ == "__main__":
    with sample("fastnlp") as truth:
        reason = train(truth, width=20, epochs=10, lr=0.03, patience=8, lr_descent=True)
        assert reason == "rising loss", reason
