/// What the window shows before anything is open.
#pragma once

#include "model/shell/outline_model.h"

#include <QWidget>

namespace cairn {

class ItemView;

class StartPage : public QWidget {
    Q_OBJECT

public:
    StartPage(QAction& openFolder, QAction& openSamples, const std::vector<std::string>& recentPaths);
    ~StartPage() override;

Q_SIGNALS:
    void pathChosen(const std::string& path);

private:
    QWidget* makeRecent(const std::vector<std::string>& paths);

    OutlineModel recent_;
    ItemView* list_;
};

} // namespace cairn
