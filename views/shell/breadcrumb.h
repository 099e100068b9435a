/// Folder › run › checkpoint › tensor. A click on one goes up to it.
#pragma once

#include "model/shell/navigation.h"

#include <QWidget>

class QAbstractButton;

namespace cairn {

class Breadcrumb : public QWidget {
public:
    explicit Breadcrumb(Navigation& navigation);

    void refresh();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    /// Where they do not all fit, the longest give way first.
    void arrange();

    Navigation& navigation_;
    std::vector<Crumb> crumbs_;
    std::array<QAbstractButton*, 4> buttons_{};
};

} // namespace cairn
