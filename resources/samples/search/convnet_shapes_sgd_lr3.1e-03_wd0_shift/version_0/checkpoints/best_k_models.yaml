./convnet_shapes_sgd_lr3.1e-03_wd0_shift/version_0/checkpoints/epoch=18-step=608.ckpt: 0.8513208627700806
./convnet_shapes_sgd_lr3.1e-03_wd0_shift/version_0/checkpoints/epoch=19-step=640.ckpt: 0.8508105278015137
