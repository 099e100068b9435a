augment: flip
dropout: 0.2
lr: 0.001
optimizer: adamw
weight_decay: 0.0
