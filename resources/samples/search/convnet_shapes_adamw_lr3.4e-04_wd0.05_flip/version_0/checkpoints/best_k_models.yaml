./convnet_shapes_adamw_lr3.4e-04_wd0.05_flip/version_0/checkpoints/epoch=18-step=608.ckpt: 1.453296184539795
./convnet_shapes_adamw_lr3.4e-04_wd0.05_flip/version_0/checkpoints/epoch=19-step=640.ckpt: 1.4529688358306885
