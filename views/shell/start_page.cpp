#include "views/shell/start_page.h"

#include "core/storage/address.h"
#include "core/storage/path.h"
#include "views/look/icons.h"
#include "views/shell/actions.h"
#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

namespace cairn {

StartPage::StartPage(const Actions& actions)
    : recent_(new OutlineModel({tr("Recent"), {}})), list_(new ItemView(recent_, tr("Recent folders"))),
      card_(cardOf(list_)) {
    auto* icon = new QLabel;
    icon->setPixmap(applicationIcon().pixmap(96));
    QLabel* title = caption(tr("Cairn"), Tone::Normal);
    title->setFont(fontOf(TypeSize::Large, true));
    QLabel* hint = caption(tr("Open a folder of training runs, or drop folders and files here.\nCairn runs nothing "
                              "from a file, and browsing changes nothing."));
    hint->setAlignment(Qt::AlignCenter);
    QPushButton* open = actionButton(*actions.openFolder, Emphasis::Primary);
    QPushButton* samples = actionButton(*actions.openSamples);
    for (QPushButton* button : {open, samples})
        button->setAutoDefault(true);
    setFocusProxy(open);
    list_->setRootIsDecorated(false);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    for (const auto signal : {&ItemView::clicked, &ItemView::activated})
        connect(list_, signal, this, [this] { Q_EMIT pathChosen(list_->currentKey()); });

    auto* layout = new QVBoxLayout(this);
    layout->setSpacing(14);
    layout->addStretch(2);
    for (QLabel* label : {icon, title, hint})
        layout->addWidget(label, 0, Qt::AlignHCenter);
    layout->addLayout(controlRow({nullptr, open, samples, nullptr}));
    layout->addWidget(card_, 0, Qt::AlignHCenter);
    layout->addStretch(3);
}

void StartPage::setRecentPaths(const std::vector<std::string>& paths) {
    Outline outline;
    for (const std::string& path : paths)
        outline.push_back(textRow({fileName(path), looksRemote(path) ? path : parentPath(path)}, Tone::Normal, path)
                              .with(ToneRole, toVariant(Tone::Faint)));
    recent_->setOutline(std::move(outline));
    list_->fitColumns(1, 260);
    list_->setFixedSize(600, list_->heightOfRows(static_cast<int>(paths.size())));
    card_->setHidden(paths.empty());
}

} // namespace cairn
