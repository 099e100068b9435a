augment: shift
dropout: 0.1
lr: 0.029
optimizer: sgd
weight_decay: 0.001
