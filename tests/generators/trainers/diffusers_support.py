"""A loop that saves, logs and resumes with diffusers' and accelerate's classes, in the way of the example scripts."""

import os

import diffusers
import torch
from accelerate import Accelerator
from accelerate.utils import ProjectConfiguration
from diffusers.loaders import StableDiffusionLoraLoaderMixin as Lora
from diffusers.training_utils import EMAModel
from peft import LoraConfig, get_peft_model_state_dict, inject_adapter_in_model, set_peft_model_state_dict


def tiny_unet():
    torch.manual_seed(0)
    blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"], "mid_block_type": None}
    sizes = {"sample_size": 4, "in_channels": 1, "out_channels": 1}
    return diffusers.UNet2DModel(**sizes, block_out_channels=[2], layers_per_block=1, norm_num_groups=1, **blocks)


def tiny_decoder():
    torch.manual_seed(1)
    return diffusers.VQModel(block_out_channels=[2], latent_channels=1, num_vq_embeddings=4, norm_num_groups=1)


def latest_in(folder):
    """As the scripts do, this fails on any other name that starts with "checkpoint"."""
    names = [name for name in os.listdir(folder) if name.startswith("checkpoint")]
    return max(names, key=lambda name: int(name.split("-")[1]))


class Training:
    def __init__(self, folder, lora=False):
        self.folder, self.lora = folder, lora
        self.unet = tiny_unet()
        if lora:
            self.unet.requires_grad_(False)
            self.unet = inject_adapter_in_model(LoraConfig(r=1, target_modules=["conv1"]), self.unet)
        else:
            self.ema = EMAModel(self.unet.parameters(), model_cls=diffusers.UNet2DModel, model_config=self.unet.config)
        project = ProjectConfiguration(project_dir=folder, logging_dir=f"{folder}/logs")
        self.accelerator = Accelerator(cpu=True, log_with="tensorboard", project_config=project)
        self.accelerator.register_save_state_pre_hook(self.save_models)
        self.accelerator.register_load_state_pre_hook(self.load_models)
        optimizer = torch.optim.AdamW([p for p in self.unet.parameters() if p.requires_grad], 0.02)
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
        self.unet, self.optimizer, self.schedule = self.accelerator.prepare(self.unet, optimizer, schedule)

    def save_models(self, models, weights, folder):
        weights.clear()
        if self.lora:
            Lora.save_lora_weights(folder, unet_lora_layers=get_peft_model_state_dict(self.unet))
        else:
            self.ema.save_pretrained(f"{folder}/unet_ema")
            self.unet.save_pretrained(f"{folder}/unet")

    def load_models(self, models, folder):
        models.clear()
        if self.lora:
            stored = Lora.lora_state_dict(folder, weight_name="pytorch_lora_weights.safetensors")[0]
            set_peft_model_state_dict(self.unet, {name.removeprefix("unet."): t for name, t in stored.items()})
        else:
            self.ema.load_state_dict(EMAModel.from_pretrained(f"{folder}/unet_ema", diffusers.UNet2DModel).state_dict())
            self.unet.load_state_dict(diffusers.UNet2DModel.from_pretrained(folder, subfolder="unet").state_dict())

    def run(self, steps, every, resumes=False, on_save=lambda path, step, loss: None):
        first = 0
        if resumes:
            latest = latest_in(self.folder)
            self.accelerator.load_state(f"{self.folder}/{latest}")
            first = int(latest.split("-")[1])
        self.accelerator.init_trackers("fine-tune", {"learning_rate": 0.02, "max_train_steps": steps})
        for step in range(first + 1, steps + 1):
            noise = torch.randn(2, 1, 4, 4, generator=torch.Generator().manual_seed(step))
            loss = (self.unet(noise, step).sample - noise).square().mean()
            self.accelerator.backward(loss)
            self.optimizer.step()
            self.schedule.step()
            self.optimizer.zero_grad()
            if not self.lora:
                self.ema.step(self.unet.parameters())
            self.accelerator.log({"train_loss": loss.item()}, step=step)
            if step % every == 0:
                self.accelerator.save_state(f"{self.folder}/checkpoint-{step}")
                on_save(f"{self.folder}/checkpoint-{step}", step, loss.item())
        self.accelerator.end_training()
        return self

    def finish(self):
        """Writes the final model into the output folder, and returns its path."""
        if self.lora:
            self.save_models([], [], self.folder)
            return f"{self.folder}/pytorch_lora_weights.safetensors"
        self.ema.copy_to(self.unet.parameters())
        diffusers.LDMPipeline(tiny_decoder(), self.unet, diffusers.DDIMScheduler()).save_pretrained(self.folder)
        return self.folder
