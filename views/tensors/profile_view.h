/// The largest magnitude of each channel of a tensor's plane, or its singular values. They are read while it shows.
#pragma once

#include "model/tensors/tensor_preview.h"

#include <QWidget>

class QComboBox;
class QLabel;

namespace cairn {

class CurvePlot;

class ProfileView : public QWidget {
public:
    ProfileView(TensorPreview& preview, bool showsSpectrum);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void requestProfile();
    void showValues(const std::vector<double>& values, const QString& message);

    TensorPreview& preview_;
    QComboBox* along_ = nullptr; ///< Null for the spectrum.
    QLabel* summary_;
    CurvePlot* plot_;
};

} // namespace cairn
