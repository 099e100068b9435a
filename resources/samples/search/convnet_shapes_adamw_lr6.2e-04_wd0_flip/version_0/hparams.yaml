augment: flip
dropout: 0.1
lr: 0.00062
optimizer: adamw
weight_decay: 0.0
