#pragma once

#include <QFrame>

class QLabel;

namespace cairn {

/// Warnings, above the content and out of the way. Hidden while there are none.
class Banner : public QFrame {
public:
    Banner();

    void add(const QString& message);
    void clear();

private:
    QStringList messages_;
    QLabel* text_;
};

} // namespace cairn
