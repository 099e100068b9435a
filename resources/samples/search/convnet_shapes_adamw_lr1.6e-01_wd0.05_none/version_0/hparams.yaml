augment: none
dropout: 0.2
lr: 0.16
optimizer: adamw
weight_decay: 0.05
