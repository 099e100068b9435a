/// The JSON form of everything that crosses an engine. It is slow to compile, so include it only where it is needed.
#pragma once

#include "core/engine/json_rules.h"

namespace cairn {

// The last value of each enumeration.
CAIRN_JSON_ENUM(StepKind::Create);
CAIRN_JSON_ENUM(Effect::Take);
CAIRN_JSON_ENUM(Action::Remove);
CAIRN_JSON_ENUM(Why::Pinned);
CAIRN_JSON_ENUM(Agreement::Same);
CAIRN_JSON_ENUM(Compared::Weights);
CAIRN_JSON_ENUM(Relation::AtLeast);
CAIRN_JSON_ENUM(RunState::Idle);
CAIRN_JSON_ENUM(FindingKind::Tie);
CAIRN_JSON_ENUM(DType::Bits16);
CAIRN_JSON_ENUM(request::Purpose::Read);
CAIRN_JSON_ENUM(request::Profile::SingularValues);
CAIRN_JSON_ENUM(FileType::Missing);
CAIRN_JSON_ENUM(Remedy::AllowUnused);
CAIRN_JSON_ENUM(ErrorCode::Usage);
CAIRN_JSON_ENUM(ModeSource::Option);
CAIRN_JSON_ENUM(RecordState::Untracked);
CAIRN_JSON_ENUM(MentionRole::Other);
CAIRN_JSON_ENUM(MetricSource::Filename);
CAIRN_JSON_ENUM(ProblemKind::Unsafe);
CAIRN_JSON_ENUM(Section::Other);
CAIRN_JSON_ENUM(Holding::Unsure);
CAIRN_JSON_ENUM(FileRole::Companion);
CAIRN_JSON_ENUM(Expectation::Certain);
CAIRN_JSON_ENUM(Axis::Row);
CAIRN_JSON_ENUM(Proof::Improvements);
CAIRN_JSON_ENUM(Mode::Max);
CAIRN_JSON_ENUM(Basis::Guessed);

// Runs.
CAIRN_JSON(Advice, remedy, detail);
CAIRN_JSON(Note, text, advice);
CAIRN_JSON(Doubt, cause, remedy, example);
CAIRN_JSON(FileId, device, inode);
CAIRN_JSON(FileInfo, type, size, modifiedNs, id);
CAIRN_JSON(Problem, kind, message, mayBeGrowing);
CAIRN_JSON(LocatedProblem, path, problem);
CAIRN_JSON(LogMatch, counter, offset, proof, sharedValue);
CAIRN_JSON(RunLog, path, id, match, whyUnmatched);
CAIRN_JSON(LoggedAt, log, counter, position);
CAIRN_JSON(Property, name, value, digest);
CAIRN_JSON(Checked, fault, tensors, tensorCount);
CAIRN_JSON(Metric, value, source, isGuessed, loggedAt);
CAIRN_JSON(CheckpointFile, path, role, bytes, id);
CAIRN_JSON(SaveTraits, namesKeepSigns, linksMayLag, knowsItsTraining);
CAIRN_JSON(Checkpoint, path, name, files, isFolder, expectation, family, linkTarget, format, problem, epoch, step,
           parameters, bytes, sharedBytes, sectionBytes, modifiedNs, resumable, metrics, notes, checked, pin, holds,
           holdingBasis, structure, fingerprint, settings, basis, generation, nameCounter, firstNumber, training,
           isVouchedFor, nameShape, series, isVisitor, seriesDoubt, logPosition, numbers, traits, frameworkState);
CAIRN_JSON(Dump, path, kind, name, layer, namedShape, dtype, shape, bytes, modifiedNs, problem);
CAIRN_JSON(BestKEntry, name, path, monitor, score, state, origin);
CAIRN_JSON(Mention, path, origin, role);
CAIRN_JSON(History, axis, curves, warnings, source, whyMixed);
CAIRN_JSON(Run, path, home, name, layout, labelFillers, checkpoints, dumps, monitor, monitorBasis, isMonitorChosen,
           mode, modeSource, recordedModes, laterWinsTie, logs, logDoubt, patterns, pointerFiles, mentions, history,
           bestK, hyperparameterFile, trackedHyperparameters, notes, warnings, pin, stepsLead, isComplete);
CAIRN_JSON(RankOptions, metric, mode, patterns, log, logOffset);
CAIRN_JSON(ScanResult, runs, errors);
CAIRN_JSON(RunChanges, changed, gone, lost);
CAIRN_JSON(Watching, watch, errors);
CAIRN_JSON(Choice, run, checkpoint, remarks, doubt);
CAIRN_JSON(Subject, run, checkpoint, remarks);
CAIRN_JSON(RunFinding, kind, message);
CAIRN_JSON(LoggedBest, metric, mode, value, counter, position);
CAIRN_JSON(LeaderboardRow, run, name, rank, score, loggedBest, best, bestDoubt, metrics, state, damage, findings,
           checkpoints, copies, bytes, modifiedNs, hyperparameters, spareBytes);
CAIRN_JSON(Influence, name, share, isBeyondChance);
CAIRN_JSON(Leaderboard, rows, varied, runCount, warnings, influences);
CAIRN_JSON(Condition, name, relation, value);
CAIRN_JSON(RunSelection, conditions, sortKey);

// What a checkpoint holds.
CAIRN_JSON(FileRef, path, stamp, joinedFrom);
CAIRN_JSON(TensorRef, file, name, position);
CAIRN_JSON(TensorSource, tensor, minus);
CAIRN_JSON(MatrixShape, rows, columns);
CAIRN_JSON(TensorInfo, name, dtype, shape, elements, matrix, device, isSparse, hasData, isIntact, packing);
CAIRN_JSON(ShownTensor, source, info);
CAIRN_JSON(RawNode, name, summary, type, hasChildren, isAncestor, isOpened, children);
CAIRN_JSON(RawChildren, nodes, omitted);
CAIRN_JSON(OpenedTensor, info, section, view);
CAIRN_JSON(OpenedFile, file, tensors, root, isCutShort);
CAIRN_JSON(AdapterSummary, kind, rank, alpha, targets, base, options);
CAIRN_JSON(CheckpointDetails, files, hasProblems, trainState, hyperparameters, adapter, sectionBytes, warnings);
CAIRN_JSON(RecordText, path, text);
CAIRN_JSON(UnreadTensor, name, cause);
CAIRN_JSON(TensorRow, info, result, python, whyNoPython);
CAIRN_JSON(TensorRows, path, unread, tensors);

// Analysis.
CAIRN_JSON(Statistics::Finite, min, max, mean, std);
CAIRN_JSON(Statistics, finite, nan, inf, zeros);
CAIRN_JSON(StatisticsResult, statistics, problem);
CAIRN_JSON(Histogram, low, high, counts);
CAIRN_JSON(Glance, result, histogram);
CAIRN_JSON(TensorSummary, statistics, histogram, quantiles);
CAIRN_JSON(Plane, rowAxis, columnAxis, position);
CAIRN_JSON(Region, row, column, rows, columns);
CAIRN_JSON(Tile, region, height, width, values);
CAIRN_JSON(LayerSnapshot, name, elements, statistics);
CAIRN_JSON(ErrorBounds, absolute, relative);
CAIRN_JSON(CompareOptions, tolerance, compared, match, base);
CAIRN_JSON(Difference, maxAbs, relativeL2, cosine, isWithinTolerance);
CAIRN_JSON(DifferenceResult, difference, problem);
CAIRN_JSON(ComparedTensor, name, agreement, result, remark, difference);
CAIRN_JSON(SettingChange, name, a, b);
CAIRN_JSON(ComparisonReport, tensors, differing, hyperparameters, notes, problems, isComplete, summary);
CAIRN_JSON(Outlier, channel, ratio);
CAIRN_JSON(ScaleCandidate, description, weightError, fits);
CAIRN_JSON(LayerReport, name, weightPath, weightError, outputError, dumpedOutputError, candidates, channelMaxima,
           outliers, notes, problem);
CAIRN_JSON(Finding, path, tensor, kind, message);
CAIRN_JSON(FileDigest, name, file, crc);
CAIRN_JSON(Verdict, path, findings, refusedClasses, refusedForm, hasChecksums, whyUnchecked, remarks, digests,
           hasOnlyChanged);
CAIRN_JSON(Divergence, path, tensors, message);
CAIRN_JSON(RunCheck, run, verdicts, divergence, resumeFrom, resumeDoubt, whyForgotten);
CAIRN_JSON(CheckPart, index, count);
CAIRN_JSON(PartialCheck, part, scanned, checks, errors);
CAIRN_JSON(Indexed<Glance>, index, found);
CAIRN_JSON(Indexed<Snapshot>, index, found);

// Changes.
CAIRN_JSON(PruneRules, keepBest, keepLast, keepEvery, keepWithin, ranking, slims, removesDamaged, choices, onlyRuns,
           isDraft);
CAIRN_JSON(Reason, why, text, doubt);
CAIRN_JSON(PlanItem, checkpoint, action, reasons, bytesFreed);
CAIRN_JSON(RunPlan, run, items, warnings);
CAIRN_JSON(PruneDecisions, runs, warnings, bytesFreed);
CAIRN_JSON(PlannedPrune, plan, decisions, hasChanges, hasTrash);
CAIRN_JSON(RemovedItem, path, isRun, checkpoints, otherFiles, examples, bytesFreed);
CAIRN_JSON(Removals, items, warnings, folder);
CAIRN_JSON(PlannedRemoval, plan, removals, hasTrash);
CAIRN_JSON(Repair, path, description);
CAIRN_JSON(PlannedRepair, plan, repairs, warnings);
CAIRN_JSON(WeightChoice, section, salvages, takesModelAlone, keepsFolders);
CAIRN_JSON(Renaming, prefixes, isGnmt);
CAIRN_JSON(GraphOptions, path, reference, inputs, allowsUnused);
CAIRN_JSON(ExportOptions, output, format, dtype, choice, renaming, maxShardBytes, graph, merges, base, configuration);
CAIRN_JSON(OfferedSource, section, label);
CAIRN_JSON(ExportOffer, sources, format, hasNativeForm, isAdapter, base);
CAIRN_JSON(ResaveOptions, output, weightsOnly, dtype, compacts, makesSafe, movesToCpu, sparsity, perLayer, salvages);
CAIRN_JSON(PlanLine, effect, name, detail);
CAIRN_JSON(PlannedFile, path, bytes);
CAIRN_JSON(PlannedOutput, plan, files, lines, notes, tensorCount, bytes, summary, path, trashRoot, inputs);
CAIRN_JSON(ChangeId, folder, trashRoot, number, timeNs);
CAIRN_JSON(OutputReport, trial, warnings, change);
CAIRN_JSON(Applied, report, bytesPurged);
CAIRN_JSON(TrashedStep, kind, path);
CAIRN_JSON(TrashedChange, id, summary, steps);
CAIRN_JSON(Trash, changes, bytes);
CAIRN_JSON(StorageUse, bytes, freeBytes, trash, warnings);
CAIRN_JSON(PlannedPurge, plan, trash);
CAIRN_JSON(UndoReport, title, restored, conflicts, lost, recreated, waiting);
CAIRN_JSON(Extracted, files, bytes, warnings);
CAIRN_JSON(UnpackReport, folder, wasSkipped, extracted, time);

// Requests.
CAIRN_JSON(request::Scan, paths, ranking, isOnlyShown, listsEmptyRuns);
CAIRN_JSON(request::RankRuns, runs, selection);
CAIRN_JSON(request::InspectRuns, runs);
CAIRN_JSON(request::Poll, watch);
CAIRN_JSON(request::Watch, paths);
CAIRN_JSON(request::Follow, watch);
CAIRN_JSON(request::Choose, path, ranking, purpose);
CAIRN_JSON(request::ChooseBestSound, paths, ranking, count);
CAIRN_JSON(request::FindSubject, path, ranking);
CAIRN_JSON(request::FindDumps, path);
CAIRN_JSON(request::ReadDetails, subject, listsTensors, treeDepth);
CAIRN_JSON(request::ReadRecords, subject);
CAIRN_JSON(request::ReadChildren, file, route);
CAIRN_JSON(request::ListTensors, path, match, withStatistics, withPython, unpacks);
CAIRN_JSON(request::ReadGlances, tensors, dumps);
CAIRN_JSON(request::Summarize, source, bins, fractions);
CAIRN_JSON(request::ReadTile, source, plane, region, size);
CAIRN_JSON(request::ReadProfile, source, plane, profile);
CAIRN_JSON(request::WritePython, tensor);
CAIRN_JSON(request::Compare, a, b, options, namesDifferences);
CAIRN_JSON(request::TakeSnapshots, checkpoints);
CAIRN_JSON(request::ReportQuantization, run);
CAIRN_JSON(request::Check, runs);
CAIRN_JSON(request::CheckShare, runs, part);
CAIRN_JSON(request::JoinShares, paths);
CAIRN_JSON(request::Unpack, archive, folder, isDryRun);
CAIRN_JSON(request::UnpackToBrowse, path);
CAIRN_JSON(request::StartSurvey, folder);
CAIRN_JSON(request::PlanPrune, survey, rules);
CAIRN_JSON(request::PlanRemoval, paths);
CAIRN_JSON(request::Pin, paths, note);
CAIRN_JSON(request::Unpin, paths);
CAIRN_JSON(request::MeasureStorage, paths);
CAIRN_JSON(request::PlanRepair, folder, ranking);
CAIRN_JSON(request::OfferExport, subject);
CAIRN_JSON(request::PlanExport, subject, options, overwrites);
CAIRN_JSON(request::PlanResave, subject, options, overwrites);
CAIRN_JSON(request::PlanAverage, subjects, options, overwrites);
CAIRN_JSON(request::PlanPurge, paths);
CAIRN_JSON(request::Apply, plan, isPermanent);
CAIRN_JSON(request::Purge, folder, isDryRun);
CAIRN_JSON(request::Undo, folder, isDryRun);
CAIRN_JSON(request::FindNextUndo, paths);
CAIRN_JSON(request::UndoChange, change);
CAIRN_JSON(request::FindTrashAbove, folder);

} // namespace cairn
