"""Trains a LoRA on what `pagemill export --for-training` wrote. TRL does the training, and peft the adapter."""

import argparse
import json
from pathlib import Path

import torch
from datasets import Dataset
from peft import LoraConfig
from trl import SFTConfig, SFTTrainer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("examples", type=Path, help="the exported JSON Lines")
parser.add_argument("adapter", help="a folder for the adapter")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="the model that is served")
parser.add_argument("--epochs", type=float, default=1)
parser.add_argument("--rate", type=float, default=5e-4, help="the learning rate")
arguments = parser.parse_args()

# As a prompt and a completion, so that only the answer is learned and not the page. Pagemill serves with thinking off.
chats = [json.loads(line)["messages"] for line in arguments.examples.read_bytes().splitlines()]
served = {"chat_template_kwargs": {"enable_thinking": False}}
examples = Dataset.from_list([{"prompt": chat[:-1], "completion": chat[-1:], **served} for chat in chats])

on_gpu = torch.cuda.is_available()
trainer = SFTTrainer(
    model=arguments.model,
    train_dataset=examples,
    peft_config=LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM"),
    args=SFTConfig(
        output_dir=arguments.adapter,
        model_init_kwargs={"dtype": "bfloat16"},
        num_train_epochs=arguments.epochs,
        learning_rate=arguments.rate,
        warmup_steps=5,
        per_device_train_batch_size=1,
        max_length=None,  # The answer comes last, so a cut would remove it.
        gradient_checkpointing=on_gpu,
        use_cpu=not on_gpu,
        bf16=True,
        save_steps=20,
        save_total_limit=1,
        report_to="none",
    ),
)
trainer.train(resume_from_checkpoint=any(Path(arguments.adapter).glob("checkpoint-*")))
trainer.save_model()
