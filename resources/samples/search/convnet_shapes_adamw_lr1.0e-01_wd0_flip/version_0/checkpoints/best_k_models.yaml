./convnet_shapes_adamw_lr1.0e-01_wd0_flip/version_0/checkpoints/epoch=16-step=544.ckpt: 0.19446127116680145
./convnet_shapes_adamw_lr1.0e-01_wd0_flip/version_0/checkpoints/epoch=19-step=640.ckpt: 0.21152283251285553
