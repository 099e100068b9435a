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

std::vector<ExportFormat> namedFormats() {
    std::vector<ExportFormat> formats = exportFormats();
    std::erase_if(formats, [](const ExportFormat& format) { return format.needsGraph; });
    return formats;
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
    if (!order.exporting.graph.path.empty() || !formatNamedBy(order.output).empty())
        order.exporting.format.clear();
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
      fields_(new QFormLayout) {
    order_.output = suggestOutput(kind, order_.selection);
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
    replan();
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

void OutputDialog::tie(QComboBox& format, QLineEdit& destination) {
    const std::vector<ExportFormat> formats = namedFormats();
    for (const ExportFormat& offered : formats)
        format.addItem(toQt(offered.name));
    connect(&format, &QComboBox::currentIndexChanged, this, [this, formats, &destination](int index) {
        const ExportFormat& chosen = formats.at(static_cast<std::size_t>(index));
        order_.exporting.format = chosen.name;
        if (const std::string renamed = withSuffixOf(chosen, order_.output); renamed != order_.output)
            destination.setText(QFile::decodeName(renamed.c_str()));
        replan();
    });
    connect(&destination, &QLineEdit::textChanged, this, [this, &format] {
        if (const int named = format.findText(toQt(formatNamedBy(order_.output))); named >= 0)
            format.setCurrentIndex(named);
    });
    order_.exporting.format = formats.front().name;
}

void OutputDialog::addExportFields() {
    ExportOptions& options = order_.exporting;
    addText(options.choice.section, tr("Source"), tr("the model's weights; or type ema, or one tensor's name"));
    QComboBox* format = choiceBox(tr("Format"), {});
    fields_->addRow(tr("Format"), format);
    addPrecision();
    tie(*format, *addDestination());
    startAdvanced();
    addText(texts_.renames, tr("Rename"), tr("OLD=NEW OLD=NEW …"));
    addText(texts_.shardSize, tr("Shard size"), tr("one file; or a size such as 5GB"));
    if (order_.kind == OutputKind::Average)
        return;
    addTick(options.renaming.isGnmt, tr("GNMT's names for inference"));
    addTick(options.choice.salvages, tr("Leave out what is damaged"));
    const QLineEdit* graph =
        addText(options.graph.path, tr("Into graph"), tr("a %1 file").arg(toQt(graphFormatLabels())), Browse::ToOpen);
    connect(graph, &QLineEdit::textChanged, format,
            [format](const QString& path) { format->setEnabled(path.isEmpty()); });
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
    propose([order = order_, texts = texts_](const JobLane::Job& job) {
        return proposeOutput(texts.parsedInto(order), job);
    });
}

} // namespace cairn
