#include "views/runs/inspector.h"

#include "core/base/display.h"
#include "core/storage/path.h"
#include "model/runs/checkpoint_heading.h"
#include "model/shell/qt_text.h"
#include "views/shell/actions.h"
#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QFontDatabase>
#include <QLabel>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabBar>

namespace cairn {
namespace {

constexpr int mostRecordRows = 6;

} // namespace

Inspector::Inspector(Workspace& workspace, const Actions& actions)
    : workspace_(workspace), inspection_(workspace.inspection),
      run_(elidedLabel("inspector run", Tone::Faint, Qt::ElideMiddle)),
      name_(elidedLabel("inspector title", Tone::Heading, Qt::ElideMiddle)),
      score_(elidedLabel("inspector score", Tone::Normal, Qt::ElideLeft)), verdict_(plainLabel("inspector verdict")),
      facts_(plainLabel("inspector facts", Tone::Faint)), notes_(plainLabel("inspector notes", Tone::Faint)),
      state_(new ItemView(inspection_.state, tr("Train state"), ItemView::Keys::Names)),
      bestK_(new ItemView(inspection_.bestK, tr("Best-k record"))),
      settings_(new ItemView(inspection_.hyperparameters, tr("Hyperparameters"), ItemView::Keys::Names)),
      files_(new ItemView(inspection_.files, tr("Files"))), raw_(new ItemView(inspection_.raw, tr("Raw tree"))),
      missing_(plainLabel("best-k problem")), recordName_(elidedLabel("record name", Tone::Faint, Qt::ElideLeft)),
      record_(new QPlainTextEdit) {
    setName(*this, tr("Inspector"));
    for (ItemView* view : {state_, bestK_, settings_, files_}) {
        view->setRootIsDecorated(false);
        view->setHeaderHidden(view != bestK_);
    }
    state_->setIndentation(0);
    state_->setItemsExpandable(false);
    QTabBar* parts =
        segments(tr("Inspector part"), {tr("State"), tr("Best-k"), tr("Settings"), tr("Files"), tr("Raw")});
    auto* stack = new QStackedWidget;
    for (QWidget* part : std::initializer_list<QWidget*>{state_, makeBestK(actions), settings_, files_, raw_})
        stack->addWidget(part);
    QBoxLayout* partRow = controlRow({parts, nullptr});
    partRow->setContentsMargins(8, 0, 0, 4);
    column().addLayout(makeHeading(actions));
    column().addLayout(partRow);
    column().addWidget(stack, 1);

    connect(parts, &QTabBar::currentChanged, stack, &QStackedWidget::setCurrentIndex);
    connect(&workspace.selection, &Selection::changed, this, &Inspector::showHeading);
    connect(&inspection_, &Inspection::changed, this, &Inspector::showContents);
    connect(&inspection_, &Inspection::updated, this, &Inspector::showContents);
    connect(bestK_, &ItemView::activated, this, [this] { workspace_.selection.select(bestK_->currentKey()); });
    connect(&inspection_.raw, &RawTreeModel::rowsInserted, this, [this] { raw_->fitColumns(1, width() / 2); });
}

QLayout* Inspector::makeHeading(const Actions& actions) {
    score_->setFont(fontOf(TypeSize::Large, true));
    notes_->setFont(fontOf(TypeSize::Small));
    QPushButton* close = iconButton("close", tr("Close the inspector"));
    connect(close, &QPushButton::clicked, this, [this] { workspace_.navigation.setInspecting(false); });
    auto* heading = new QVBoxLayout;
    heading->setContentsMargins(10, 0, 6, gap);
    heading->setSpacing(4);
    heading->addLayout(controlRow({run_, close}, run_));
    for (QLabel* label : {name_, score_, verdict_, facts_, notes_})
        heading->addWidget(label);
    heading->addSpacing(2);
    heading->addLayout(controlRow({actionButton(*actions.exportWeights, Emphasis::Primary),
                                   actionButton(*actions.resave), actionButton(*actions.copyPath),
                                   actionButton(*actions.showTensors, Emphasis::Normal, tr("Tensors")), nullptr}));
    return heading;
}

QWidget* Inspector::makeBestK(const Actions& actions) {
    setName(*record_, tr("Best-k file"));
    record_->setReadOnly(true);
    record_->setFrameShape(QFrame::NoFrame);
    record_->setTabChangesFocus(true);
    record_->document()->setDocumentMargin(8);
    QFont code = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    code.setPointSizeF(fontOf(TypeSize::Small).pointSizeF());
    record_->setFont(code);
    recordName_->setContentsMargins(8, 6, 8, 0);
    repair_ = actionButton(*actions.repair);
    QBoxLayout* repairRow = controlRow({missing_, repair_}, missing_);
    repairRow->setContentsMargins(8, 0, 8, 0);
    auto* page = new QWidget;
    QBoxLayout* layout = panelLayout(*page);
    layout->addLayout(repairRow);
    layout->addWidget(bestK_, 1);
    layout->addWidget(recordName_);
    layout->addWidget(record_, 1);
    return page;
}

void Inspector::showEvent(QShowEvent* /*event*/) {
    inspection_.setWatched(*this, true);
    showContents();
}

void Inspector::hideEvent(QHideEvent* /*event*/) {
    inspection_.setWatched(*this, false);
}

void Inspector::showHeading() {
    if (!isVisible())
        return;
    const CheckpointHeading heading = headingOf(workspace_.selection);
    run_->setText(heading.run);
    name_->setText(heading.name);
    showText(*score_, heading.score);
    setTone(*score_, heading.scoreTone);
    showText(*verdict_, heading.verdict);
    setTone(*verdict_, heading.verdictTone);
    showText(*facts_, heading.facts);
    QStringList notes;
    for (const std::string& note : inspection_.notes())
        notes << toQt(shortened(note, 300));
    showText(*notes_, notes.mid(0, 3).join('\n'));
    notes_->setToolTip(notes.size() > 3 ? plainTooltip(notes.mid(0, 30).join('\n')) : QString());
}

void Inspector::showContents() {
    if (!isVisible())
        return;
    showHeading();
    showRecords();
    const bool isRead = inspection_.details() != nullptr;
    state_->setEmptyText(isRead ? tr("It holds no train state or metrics.") : QString());
    bestK_->setEmptyText(isRead ? tr("This run keeps no best-k record.") : QString());
    settings_->setEmptyText(isRead ? tr("No hyperparameters were saved.") : QString());
    raw_->setEmptyText(isRead ? tr("Nothing could be read.") : QString());
    state_->expandAll();
    for (int row = 0; row < inspection_.state.rowCount(); ++row)
        state_->setFirstColumnSpanned(row, {}, true);
    if (inspection_.raw.rowCount() == 1) {
        inspection_.raw.fetchMore(inspection_.raw.index(0, 0));
        raw_->expand(inspection_.raw.index(0, 0));
    }
    for (ItemView* view : {state_, settings_, raw_})
        view->fitColumns(1, width() / 2);
    for (ItemView* view : {bestK_, files_})
        view->fitColumns();
}

void Inspector::showRecords() {
    const std::vector<RecordText>& records = inspection_.records();
    QStringList names;
    QStringList texts;
    for (const RecordText& record : records) {
        names << toQt(fileName(record.path));
        texts << toQtLines(record.text);
    }
    showText(*recordName_, names.join(", "));
    record_->setHidden(records.empty());
    bestK_->setMaximumHeight(records.empty()
                                 ? QWIDGETSIZE_MAX
                                 : bestK_->heightOfRows(std::clamp(inspection_.bestK.rowCount(), 1, mostRecordRows)));
    if (const QString text = texts.join("\n\n"); text != record_->toPlainText())
        record_->setPlainText(text);
    const RunPtr& run = inspection_.run();
    const auto missing = run ? std::ranges::count(run->bestK, RecordState::Missing, &BestKEntry::state) : 0;
    showText(*missing_, missing > 0
                            ? tr("The record names %1 that cannot be found.").arg(toQt(formatCount(missing, "file")))
                            : QString());
    repair_->setVisible(missing > 0);
}

} // namespace cairn
