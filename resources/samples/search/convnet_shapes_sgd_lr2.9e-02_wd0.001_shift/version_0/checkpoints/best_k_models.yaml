./convnet_shapes_sgd_lr2.9e-02_wd0.001_shift/version_0/checkpoints/epoch=18-step=608.ckpt: 0.16298790276050568
./convnet_shapes_sgd_lr2.9e-02_wd0.001_shift/version_0/checkpoints/epoch=19-step=640.ckpt: 0.1623605638742447
