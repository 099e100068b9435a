/// What the window shows before anything is open.
#pragma once

#include "model/shell/outline_model.h"

#include <QWidget>

namespace cairn {

struct Actions;
class ItemView;

class StartPage : public QWidget {
    Q_OBJECT

public:
    explicit StartPage(const Actions& actions);

    void setRecentPaths(const std::vector<std::string>& paths);

Q_SIGNALS:
    void pathChosen(const std::string& path);

private:
    OutlineModel* recent_;
    ItemView* list_;
    QWidget* card_;
};

} // namespace cairn
