batch_norm: false
batch_size: 32
lr: 0.02
optimizer: sgd
weight_decay: 0.0001
width: 4
