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

FDB_V2 = """@misc{lin2025fullduplexbench2,
  title={Full-Duplex-Bench-v2: A Multi-Turn Evaluation Framework for Duplex Dialogue Systems with an Automated
         Examiner},
  author={Lin, Guan-Ting and Kuan, Shih-Yun Shan and Shi, Jiatong and Chang, Kai-Wei and Arora, Siddhant and
          Watanabe, Shinji and Lee, Hung-yi},
  year={2025}, eprint={2510.07838}, archivePrefix={arXiv}
}"""

FDB_V3 = """@misc{lin2026fullduplexbench3,
  title={Full-Duplex-Bench-v3: Benchmarking Tool Use for Full-Duplex Voice Agents Under Real-World Disfluency},
  author={Lin, Guan-Ting and Chen, Chen and Chen, Zhehuai and Lee, Hung-yi},
  year={2026}, eprint={2604.04847}, archivePrefix={arXiv}
}"""

INDIC_FDB = """@misc{roy2026indicfdb,
  title={IndicFDB: Benchmarking Full-Duplex Voice Agents across Indian Languages},
  author={Roy, Rajarshi and Banga, Shobhit and Raiman, Jonathan and others},
  year={2026}, eprint={2609.31967}, archivePrefix={arXiv}
}"""

DUPLEX_MPE = """@misc{ma2026duplexmpe,
  title={Duplex-MPE: Benchmarking Multi-Party Interaction in Full-Duplex Dialogue},
  author={Ma, Chengqian and Feng, Wenhao and Jin, Weixuan and Dai, Gaole and Xie, Tianyu and Ma, Yuexiao and
          Kang, Zhaolu and Zhao, Xiangyu and Zheng, Xiawu and Chao, Fei},
  year={2026}, eprint={2609.31948}, archivePrefix={arXiv}
}"""

CANDOR = """@article{reece2023candor,
  title={The CANDOR corpus: Insights from a large multimodal dataset of naturalistic conversation},
  author={Reece, Andrew and others},
  journal={Science Advances}, volume={9}, number={13}, year={2023}
}"""

ICC = """@inproceedings{umair2024icc,
  title={Large Language Models Know What To Say But Not When To Speak},
  author={Umair, Muhammad and Sarathy, Vasanth and de Ruiter, JP},
  booktitle={Findings of EMNLP}, year={2024}
}"""
