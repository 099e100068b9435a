/// A convolution's kernels as small pictures: in RGB where it has three input channels, and else in a grid by channel.
#pragma once

#include "model/tensors/tensor_preview.h"
#include "views/plots/plot.h"

namespace cairn {

class KernelTiles : public Plot {
public:
    explicit KernelTiles(TensorPreview& preview);

    /// Kernel by kernel. It is null until the values and their colour range are there.
    QImage imageOf(int filter, int channel) const;

protected:
    void paint(QPainter& painter) const override;
    void showEvent(QShowEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    struct Grid {
        int side = 0; ///< Of a kernel.
        int filters = 0;
        int channels = 0; ///< That get tiles of their own.
        bool isRgb = false;
    };

    void requestValues();

    TensorPreview& preview_;
    Grid grid_;
    Tile tile_;
};

} // namespace cairn
