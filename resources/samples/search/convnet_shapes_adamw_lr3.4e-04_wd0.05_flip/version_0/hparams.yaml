augment: flip
dropout: 0.0
lr: 0.00034
optimizer: adamw
weight_decay: 0.05
