#include "views/dialogs/output_dialog.h"

#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/ops/leaderboard/diagnosis.h"
#include "model/shell/qt_text.h"
#include "views/look/icons.h"
#include "views/widgets/widgets.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTabBar>

namespace cairn {
namespace {

QString verbOf(OutputKind kind) {
    return QStringList{QObject::tr("Export"), QObject::tr("Resave"), QObject::tr("Average")}.at(static_cast<int>(kind));
}

std::vector<std::string> wordsOf(std::string_view text) {
    std::vector<std::string> found;
    for (const std::string_view word : split(text, ' ')) {
        if (!word.empty())
            found.emplace_back(word);
    }
    return found;
}

/// Those that any checkpoint can be written in.
QStringList commonFormats() {
    QStringList names;
    for (const ExportFormat& format : exportFormats()) {
        if (!format.needsGraph && format.name != nativeFormat)
            names += toQt(format.name);
    }
    return names;
}

QString describeSources(const std::vector<Subject>& selection) {
    if (selection.size() > 1)
        return toQt(formatCount(selection.size(), "checkpoint"));
    return toQt(selection.front().path());
}

} // namespace

OutputOrder OutputDialog::TypedTexts::parsedInto(OutputOrder order) const {
    std::ranges::transform(wordsOf(renames), std::back_inserter(order.exporting.renaming.prefixes), parseRename);
    // A suffix that names a format decides, so that no file is written under another format's name.
    const bool isNamed = order.exporting.format != nativeFormat && !formatNamedBy(order.output).empty();
    if (!order.exporting.graph.path.empty() || isNamed)
        order.exporting.format.clear();
    // The field is hidden then.
    if (!order.exporting.merges && order.exporting.format != hubFormat)
        order.exporting.base.clear();
    order.exporting.graph.inputs = wordsOf(trialInputs);
    if (!shardSize.empty())
        order.exporting.maxShardBytes = parseSize(shardSize);
    order.resaving.sparsity = parseNumber(sparsity);
    if (!sparsity.empty() && !order.resaving.sparsity)
        throw Error(ErrorCode::Usage, "the sparsity must be a fraction such as 0.5");
    return order;
}

OutputDialog::OutputDialog(OutputKind kind, std::vector<Subject> selection, Changes& changes, QWidget* parent)
    : PlanDialog(verbOf(kind), verbOf(kind), changes, parent), order_{kind, std::move(selection)}, form_(new QWidget),
      fields_(new QFormLayout), mainFields_(fields_), offerLane_(changes.engine()) {
    order_.output = suggested_ = suggestOutput(order_);
    QLabel* sources = elidedLabel("sources", Tone::Heading, Qt::ElideLeft);
    sources->setText(describeSources(order_.selection));
    QBoxLayout* layout = panelLayout(*form_, gap / 2);
    layout->addWidget(sources);
    layout->addLayout(fields_);
    if (kind == OutputKind::Resave)
        addResaveFields();
    else
        addExportFields();
    addForm(form_);
    if (kind == OutputKind::Resave) {
        replan();
        return;
    }
    resize(width(), height() + 100);
    connect(&offerLane_, &JobLane::failed, this, [this] { showOffer({.sources = {{}}}); });
    offerLane_.start([this, subject = order_.selection.front()](const JobLane::Job& job) {
        job.deliver([this, offer = job.ask(request::OfferExport{subject})] { showOffer(offer); });
    });
}

void OutputDialog::startAdvanced() {
    fields_ = new QFormLayout;
    fields_->setContentsMargins({});
    QWidget* advanced = holderOf(fields_);
    form_->layout()->addWidget(disclosureOf(*advanced, tr("Advanced")));
    form_->layout()->addWidget(advanced);
    addTick(order_.overwrites, tr("Replace what exists"));
}

void OutputDialog::addPrecision() {
    const QStringList names{"fp16", "bf16", "fp32", "fp64"};
    QComboBox* box = choiceBox(tr("Precision"), QStringList{tr("as it is")} + names);
    fields_->addRow(tr("Precision"), box);
    connect(box, &QComboBox::currentIndexChanged, this, [this, names](int index) {
        order_.exporting.dtype =
            index == 0 ? std::nullopt : std::optional(parseCastTarget(names[index - 1].toStdString()));
        order_.resaving.dtype = order_.exporting.dtype;
        replan();
    });
}

QLineEdit* OutputDialog::addDestination() {
    const bool isResavedFolder = order_.kind == OutputKind::Resave && order_.selection.front().checkpoint->isFolder;
    if (isResavedFolder || (order_.kind != OutputKind::Average && order_.selection.size() > 1))
        return addText(order_.output, tr("To folder"), {}, Browse::Folder);
    return addText(order_.output, tr("To file"), {}, Browse::ToSave);
}

void OutputDialog::tieFormatToDestination() {
    order_.exporting.format = format_->currentText().toStdString();
    connect(format_, &QComboBox::currentTextChanged, this, [this](const QString& name) {
        order_.exporting.format = name.toStdString();
        const bool isSuggested = order_.output == suggested_;
        suggested_ = suggestOutput(order_);
        if (const std::string renamed = isSuggested ? suggested_ : withSuffixOfFormat(order_); renamed != order_.output)
            destination_->setText(QFile::decodeName(renamed.c_str()));
        showFittingFields();
        replan();
    });
    connect(destination_, &QLineEdit::textChanged, this, [this] {
        const int named = format_->findText(toQt(formatNamedBy(order_.output)));
        if (named >= 0 && order_.exporting.format != nativeFormat)
            format_->setCurrentIndex(named);
    });
}

void OutputDialog::addSource() {
    source_ = choiceBox(tr("Source"), {});
    source_->setEditable(true);
    source_->setInsertPolicy(QComboBox::NoInsert);
    source_->setCompleter(nullptr);
    source_->lineEdit()->setPlaceholderText(tr("the model's weights; or type a key, or one tensor's name"));
    fields_->addRow(tr("Source"), source_);
    connect(source_, &QComboBox::editTextChanged, this, [this](const QString& text) {
        const int offered = source_->findText(text);
        order_.exporting.choice.section = (offered >= 0 ? source_->itemData(offered).toString() : text).toStdString();
        replan();
    });
}

void OutputDialog::addMerging() {
    merging_ = addTick(order_.exporting.merges, tr("Merge into its base"));
    connect(merging_, &QCheckBox::toggled, this, &OutputDialog::showFittingFields);
    base_ = addText(order_.exporting.base, tr("Base model"), {}, Browse::Folder);
}

void OutputDialog::showFittingFields() {
    const bool isHub = order_.exporting.format == hubFormat;
    const bool isNative = order_.exporting.format == nativeFormat;
    formatMeaning_->setText(isHub      ? tr("a folder that from_pretrained loads")
                            : isNative ? tr("the file that its trainer opens for inference")
                                       : tr("the weights alone"));
    mainFields_->setRowVisible(merging_, offer_.isAdapter);
    mainFields_->setRowVisible(base_, order_.exporting.merges || isHub);
    const QString unnamed = order_.exporting.merges
                                ? tr("the folder of the model that it was trained from")
                                : tr("only where the checkpoint lacks a configuration or a tokenizer");
    base_->setPlaceholderText(offer_.base.empty() ? unnamed : toQt(offer_.base));
    const bool isFolder = isHub || (order_.kind == OutputKind::Export && order_.selection.size() > 1);
    const QString label = isFolder ? tr("To folder") : tr("To file");
    setName(*destination_, label);
    qobject_cast<QLabel*>(mainFields_->labelForField(destination_))->setText(label);
}

void OutputDialog::showOffer(const ExportOffer& offer) {
    offer_ = offer;
    const QString typed = source_->currentText();
    for (const OfferedSource& source : offer.sources)
        source_->addItem(toQt(source.label), toQt(source.section));
    if (!typed.isEmpty())
        source_->setEditText(typed);
    if (offer.hasNativeForm)
        format_->addItem(toQt(nativeFormat));
    if (order_.output == suggested_ && format_->currentIndex() == 0)
        format_->setCurrentText(toQt(offer.format));
    merging_->setChecked(!offer.base.empty());
    showFittingFields();
    replan();
}

void OutputDialog::addExportFields() {
    addSource();
    addMerging();
    format_ = choiceBox(tr("Format"), commonFormats());
    formatMeaning_ = elidedLabel("format meaning", Tone::Faint);
    format_->setMinimumWidth(140);
    fields_->addRow(tr("Format"), controlRow({format_, formatMeaning_}, formatMeaning_));
    addPrecision();
    destination_ = addDestination();
    tieFormatToDestination();
    showFittingFields();
    startAdvanced();
    addAdvancedExportFields();
}

void OutputDialog::addAdvancedExportFields() {
    ExportOptions& options = order_.exporting;
    addText(texts_.renames, tr("Rename"), tr("OLD=NEW OLD=NEW …"));
    addText(texts_.shardSize, tr("Shard size"), tr("one file; or a size such as 5GB"));
    if (order_.kind == OutputKind::Average)
        return;
    addTick(options.renaming.isGnmt, tr("GNMT's names for inference"));
    addTick(options.choice.salvages, tr("Leave out what is damaged"));
    const QLineEdit* graph =
        addText(options.graph.path, tr("Into graph"), tr("a %1 file").arg(toQt(graphFormatLabels())), Browse::ToOpen);
    connect(graph, &QLineEdit::textChanged, this, [this](const QString& path) { format_->setEnabled(path.isEmpty()); });
    addText(options.graph.reference, tr("Reference"), tr("the checkpoint that the graph was made from"),
            Browse::ToOpen);
    addText(texts_.trialInputs, tr("Trial inputs"), tr("8x128:int32 …, for TorchScript"));
    addTick(options.graph.allowsUnused, tr("Allow weights that the graph lacks"));
}

void OutputDialog::addResaveFields() {
    ResaveOptions& options = order_.resaving;
    QTabBar* presets = segments(tr("Preset"), {tr("Smaller"), tr("Safe to share"), tr("Rescue")});
    QLabel* meaning = elidedLabel("preset meaning", Tone::Faint);
    fields_->addRow(tr("Preset"), presets);
    fields_->addRow(QString(), meaning);
    addPrecision();
    QLineEdit* destination = addDestination();
    connect(addTick(order_.isInPlace, tr("In place, with the original in the trash")), &QCheckBox::toggled, destination,
            &QWidget::setDisabled);
    startAdvanced();
    // Each tick, with the preset that sets it.
    const std::array<std::pair<QCheckBox*, int>, 5> ticks{
        {{addTick(options.weightsOnly, tr("Drop optimizer state")), 0},
         {addTick(options.compacts, tr("Shrink views of large storages")), 0},
         {addTick(options.makesSafe, tr("Turn objects into plain data")), 1},
         {addTick(options.movesToCpu, tr("Tag every tensor as on the CPU")), 1},
         {addTick(options.salvages, tr("Keep what is whole of a damaged file")), 2}}};
    addText(texts_.sparsity, tr("Sparsity"), tr("none; or a fraction such as 0.5"));
    addTick(options.perLayer, tr("Rank within each layer"));
    const QStringList meanings{tr("Drops the optimizer's state, so training cannot resume from it."),
                               tr("Turns objects into plain data, so that it loads without running code."),
                               tr("Keeps what is whole of a damaged file.")};
    const auto choose = [=](int preset) {
        meaning->setText(meanings.at(preset));
        for (const auto& [box, owner] : ticks)
            box->setChecked(owner == preset);
    };
    presets->setCurrentIndex(faultOf(*order_.selection.front().checkpoint) ? 2 : 0);
    choose(presets->currentIndex());
    connect(presets, &QTabBar::currentChanged, this, choose);
}

QLineEdit* OutputDialog::addText(std::string& text, const QString& label, const QString& hint, Browse browse) {
    auto* edit = new QLineEdit(QFile::decodeName(text.c_str()));
    edit->setPlaceholderText(hint);
    setName(*edit, label);
    fields_->addRow(label, edit);
    connect(edit, &QLineEdit::textChanged, this, [this, &text](const QString& typed) {
        text = QFile::encodeName(typed).toStdString();
        replan();
    });
    if (browse == Browse::Nothing)
        return edit;
    QAction* action = edit->addAction(iconNamed("folder"), QLineEdit::TrailingPosition);
    action->setText(tr("Browse…"));
    connect(action, &QAction::triggered, this, [this, edit, label, browse] {
        auto* dialog = new QFileDialog(this, label, edit->text());
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setAcceptMode(browse == Browse::ToSave ? QFileDialog::AcceptSave : QFileDialog::AcceptOpen);
        dialog->setFileMode(browse == Browse::Folder ? QFileDialog::Directory : QFileDialog::AnyFile);
        dialog->setOption(QFileDialog::DontConfirmOverwrite);
        connect(dialog, &QFileDialog::fileSelected, edit, &QLineEdit::setText);
        dialog->open();
    });
    return edit;
}

QCheckBox* OutputDialog::addTick(bool& isTicked, const QString& label) {
    QCheckBox* box = tickBox(label);
    fields_->addRow(QString(), box);
    connect(box, &QCheckBox::toggled, this, [this, &isTicked](bool isOn) {
        isTicked = isOn;
        replan();
    });
    return box;
}

void OutputDialog::replan() {
    // The offer may change the choices, so no plan is shown before it has come.
    if (order_.kind != OutputKind::Resave && offer_.sources.empty())
        return;
    propose([order = order_, texts = texts_](const JobLane::Job& job) {
        return proposeOutput(texts.parsedInto(order), job);
    });
}

} // namespace cairn
