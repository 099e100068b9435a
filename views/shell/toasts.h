/// Messages that float over a corner of the window, each with the step that may follow it.
#pragma once

#include "views/widgets/widgets.h"

#include <QTimer>

#include <functional>

namespace cairn {

class Toasts : public QWidget {
public:
    struct Step {
        QString title;
        std::function<void()> take;
    };

    explicit Toasts(QWidget& host);

    /// It replaces the last report, and goes by itself after a while.
    void report(const QString& message, const std::vector<Step>& steps = {});
    /// Warnings gather in one toast, which stays until it is dismissed.
    void warn(const QString& message);
    void clear();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    struct Toast {
        Card* card;
        QLabel* text;
        QBoxLayout* steps;
    };

    Toast makeToast(const QString& name, const QString& dismissal);
    void place();

    Toast warning_;
    Toast report_;
    QStringList warnings_;
    QTimer expiry_;
};

} // namespace cairn
