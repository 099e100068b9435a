./convnet_shapes_sgd_lr5.2e-02_wd0_shift/version_0/checkpoints/epoch=18-step=608.ckpt: 0.1376144289970398
./convnet_shapes_sgd_lr5.2e-02_wd0_shift/version_0/checkpoints/epoch=19-step=640.ckpt: 0.1375226229429245
