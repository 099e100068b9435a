#pragma once

#include <QWidget>

namespace cairn {

/// What the window shows before anything is open.
class StartPage : public QWidget {
public:
    StartPage(QAction& openFolder, QAction& openSamples);
};

} // namespace cairn
