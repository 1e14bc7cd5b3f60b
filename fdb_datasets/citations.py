"""The papers that define the benchmarks."""

FDB_V1 = """@misc{lin2025fullduplexbench,
  title={Full-Duplex-Bench: A Benchmark to Evaluate Full-duplex Spoken Dialogue Models on Turn-taking Capabilities},
  author={Lin, Guan-Ting and Lian, Jiachen and Li, Tingle and Wang, Qirui and Anumanchipalli, Gopala and
          Liu, Alexander H. and Lee, Hung-yi},
  year={2025}, eprint={2503.04721}, archivePrefix={arXiv}
}"""

FDB_V1_5 = """@misc{lin2025fullduplexbench15,
  title={Full-Duplex-Bench v1.5: Evaluating Overlap Handling for Full-Duplex Speech Models},
  author={Lin, Guan-Ting and Kuan, Shih-Yun Shan and Wang, Qirui and Lian, Jiachen and Li, Tingle and Lee, Hung-yi},
  year={2025}, eprint={2507.23159}, archivePrefix={arXiv}
}"""
