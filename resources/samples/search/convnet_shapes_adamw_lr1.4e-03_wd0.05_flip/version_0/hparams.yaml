augment: flip
dropout: 0.1
lr: 0.0014
optimizer: adamw
weight_decay: 0.05
