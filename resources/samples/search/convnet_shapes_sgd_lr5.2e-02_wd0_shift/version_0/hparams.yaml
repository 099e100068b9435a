augment: shift
dropout: 0.1
lr: 0.052
optimizer: sgd
weight_decay: 0.0
