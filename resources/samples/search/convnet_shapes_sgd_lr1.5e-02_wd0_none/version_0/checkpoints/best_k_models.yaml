./convnet_shapes_sgd_lr1.5e-02_wd0_none/version_0/checkpoints/epoch=15-step=512.ckpt: 0.19099025428295135
./convnet_shapes_sgd_lr1.5e-02_wd0_none/version_0/checkpoints/epoch=16-step=544.ckpt: 0.19075503945350647
