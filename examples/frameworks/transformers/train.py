"""Transformers' Trainer, on a tiny GPT-2 that learns to count."""

import argparse

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments, set_seed

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=200)
parser.add_argument("--resume")
parser.add_argument("--checkpoints", required=True)
parser.add_argument("--output", required=True)
args = parser.parse_args()

set_seed(0)
config = GPT2Config(vocab_size=128, n_positions=16, n_embd=64, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0)
rows = (torch.randint(128, (2048, 1)) + torch.arange(16)) % 128
trainer = Trainer(
    model=GPT2LMHeadModel(config),
    train_dataset=[{"input_ids": row, "labels": row} for row in rows],
    args=TrainingArguments(
        output_dir=args.checkpoints,
        max_steps=args.steps,
        learning_rate=3e-3,
        logging_steps=10,
        save_steps=50,
        save_total_limit=2,
        use_cpu=not torch.cuda.is_available(),
        ddp_find_unused_parameters=False,
    ),
)
trainer.train(resume_from_checkpoint=args.resume)
trainer.save_model(args.output)
