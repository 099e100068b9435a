/// One tensor, large: the picture that suits it with its histogram, or its values, channels or singular values.
#pragma once

#include "model/tensors/tensor_preview.h"
#include "views/widgets/widgets.h"

class QStackedWidget;

namespace cairn {

class AxisPicker;
class CurvePlot;

class TensorPanel : public Card {
public:
    explicit TensorPanel(TensorPreview& preview);

private:
    enum View : std::uint8_t { KernelView, LineView, HeatmapView, ValuesView, ChannelView, SpectrumView };

    QWidget* makeDistribution();
    void showTensor();
    void showSummary();
    void showView();
    void requestLine();

    TensorPreview& preview_;
    QLabel* title_;
    QLabel* summary_;
    QTabBar* tabs_;
    QStackedWidget* views_;
    CurvePlot* line_;
    AxisPicker* axes_;
    QLabel* quantiles_;
    QPushButton* fitColors_;
    QWidget* distribution_;
    std::optional<Picture> picture_; ///< The user's view is kept until a tensor of another kind comes.
};

} // namespace cairn
