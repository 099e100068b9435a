augment: shift
dropout: 0.0
lr: 0.0031
optimizer: sgd
weight_decay: 0.0
