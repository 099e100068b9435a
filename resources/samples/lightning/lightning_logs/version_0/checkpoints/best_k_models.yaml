./lightning_logs/version_0/checkpoints/epoch=10-val_loss=0.31.ckpt: 0.3078479468822479
./lightning_logs/version_0/checkpoints/epoch=11-val_loss=0.36.ckpt: 0.36454200744628906
./lightning_logs/version_0/checkpoints/epoch=9-val_loss=0.29.ckpt: 0.2933010756969452
