augment: shift
dropout: 0.1
lr: 0.0024
optimizer: adamw
weight_decay: 0.05
