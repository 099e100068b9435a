/// Warnings, above the content and out of the way. Hidden while there are none.
#pragma once

#include <QFrame>

#include <functional>

class QLabel;
class QPushButton;

namespace cairn {

class Banner : public QFrame {
public:
    Banner();

    void add(const QString& message);
    /// Replaces all that is on show, with an Undo button if there is an action for it.
    void report(const QString& message, std::function<void()> undo = {});
    void clear();

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QStringList messages_;
    QLabel* text_;
    QPushButton* undoButton_;
    std::function<void()> undo_;
};

} // namespace cairn
