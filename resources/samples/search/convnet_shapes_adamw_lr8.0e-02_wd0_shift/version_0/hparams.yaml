augment: shift
dropout: 0.1
lr: 0.08
optimizer: adamw
weight_decay: 0.0
