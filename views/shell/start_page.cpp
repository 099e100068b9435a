#include "views/shell/start_page.h"

#include "core/storage/address.h"
#include "core/storage/path.h"
#include "views/shell/theme.h"
#include "views/widgets/item_view.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

namespace cairn {

StartPage::StartPage(QAction& openFolder, QAction& openSamples, const std::vector<std::string>& recentPaths)
    : recent_({tr("Recent"), {}}), list_(new ItemView(recent_, tr("Recent folders"))) {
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
        QPushButton* button = namedButton(action->iconText());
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
    layout->addWidget(makeRecent(recentPaths), 0, Qt::AlignHCenter);
    list_->setHidden(recentPaths.empty());
    layout->addStretch(3);
}

StartPage::~StartPage() {
    // It refers to this object's model, which would otherwise go first.
    delete list_;
}

QWidget* StartPage::makeRecent(const std::vector<std::string>& paths) {
    Outline outline;
    for (const std::string& path : paths)
        outline.push_back(textRow({fileName(path), looksRemote(path) ? path : parentPath(path)}, Tone::Normal, path)
                              .with(ToneRole, toVariant(Tone::Faint)));
    recent_.setOutline(std::move(outline));
    list_->setRootIsDecorated(false);
    list_->setFrameShape(QFrame::StyledPanel);
    list_->fitColumns(260);
    list_->setFixedSize(600, (fontMetrics().height() + 8) * static_cast<int>(paths.size() + 1) + 8);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    for (const auto signal : {&ItemView::clicked, &ItemView::activated})
        connect(list_, signal, this, [this] { Q_EMIT pathChosen(list_->currentKey()); });
    return list_;
}

} // namespace cairn
