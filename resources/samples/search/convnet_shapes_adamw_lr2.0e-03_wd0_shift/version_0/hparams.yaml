augment: shift
dropout: 0.0
lr: 0.002
optimizer: adamw
weight_decay: 0.0
