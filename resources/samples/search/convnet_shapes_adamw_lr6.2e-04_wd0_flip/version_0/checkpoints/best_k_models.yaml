./convnet_shapes_adamw_lr6.2e-04_wd0_flip/version_0/checkpoints/epoch=18-step=608.ckpt: 1.1078895330429077
./convnet_shapes_adamw_lr6.2e-04_wd0_flip/version_0/checkpoints/epoch=19-step=640.ckpt: 1.1075801849365234
