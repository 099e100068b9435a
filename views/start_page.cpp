#include "views/start_page.h"

#include "views/item_view.h"
#include "views/theme.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

namespace cairn {

StartPage::StartPage(QAction& openFolder, QAction& openSamples) {
    auto* icon = new QLabel;
    icon->setPixmap(applicationIcon().pixmap(96));
    auto* title = new QLabel(tr("Cairn"));
    QFont large = title->font();
    large.setPointSizeF(2.2 * large.pointSizeF());
    title->setFont(large);
    auto* hint = new QLabel(tr("Open a folder of training runs, or drop folders and files here.\nCairn runs nothing "
                               "from a file, and browsing changes nothing."));
    hint->setAlignment(Qt::AlignCenter);

    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    for (QAction* action : {&openFolder, &openSamples}) {
        auto* button = new QPushButton(action->iconText());
        setName(*button, action->iconText());
        button->setAutoDefault(true);
        connect(button, &QPushButton::clicked, action, &QAction::trigger);
        buttons->addWidget(button);
        if (action == &openFolder)
            setFocusProxy(button);
    }
    buttons->addStretch();

    auto* layout = new QVBoxLayout(this);
    layout->setSpacing(14);
    layout->addStretch(2);
    for (QLabel* label : {icon, title, hint})
        layout->addWidget(label, 0, Qt::AlignHCenter);
    layout->addLayout(buttons);
    layout->addStretch(3);
}

} // namespace cairn
