"""diffusers fixtures: a finished run with an EMA and a pipeline, and a finished LoRA run."""

from diffusers_support import Training, tiny_decoder
from run_support import fixture


def count(parameters):
    return sum(parameter.numel() for parameter in parameters if parameter.requires_grad)


def write(name, lora, steps, every):
    with fixture(name) as truth:
        training = Training("run", lora)
        trained = count(training.unet.parameters())

        def on_save(path, step, loss):
            truth.saved(path, step, step=step, metrics={"train_loss": loss}, parameters=trained)

        final = training.run(steps, every, on_save=on_save).finish()
        frozen = 0 if lora else count(tiny_decoder().parameters())
        truth.saved(final, steps, step=steps, parameters=trained + frozen)


write("diffusers-ema", lora=False, steps=7, every=3)
write("diffusers-lora", lora=True, steps=7, every=2)
